"""The levelled surface, where scans and photos meet so that there is one detector."""
