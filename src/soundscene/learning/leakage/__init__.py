"""What keeps a model from cheating: groups of clips, and a fair window and band."""
