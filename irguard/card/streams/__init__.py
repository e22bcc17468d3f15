"""What orders the work of the card's streams, and the races where nothing does."""
