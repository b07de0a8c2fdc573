"""One parse of a reply into flat blocks, and the pieces that renderers share."""
