"""From a table with text, dates and gaps to a matrix of finite numbers."""
