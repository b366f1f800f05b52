"""What was heard at each site in each interval of clock time."""
