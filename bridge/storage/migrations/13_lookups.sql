-- Set where the words are not in the message, but were looked up by its turn: the fingerprints of their lines.
ALTER TABLE citations ADD looked_up TEXT;
