"""What was heard at each site in each interval, and its page for a client."""
