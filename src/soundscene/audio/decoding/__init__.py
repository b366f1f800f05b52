"""Files as samples, through libsndfile or FFmpeg, with exact times in every container."""
