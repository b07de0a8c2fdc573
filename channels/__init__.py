"""Chat platforms behind one contract. An adapter knows neither storage nor the other adapters."""
