"""One file per part of a report. Each turns a study's results into the blocks of a section."""
