"""Fetch published items from the Prove2Me API and from Formalpedia, the platform's public export."""
