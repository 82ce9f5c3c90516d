"""Shows what a model and its reader did: the HTML report, analysis and inspection."""
