"""Every way out: frames, text for people, and files."""
