"""One file per part of a report. Each turns a study's results into a `Section`."""
