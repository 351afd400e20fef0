"""From YAML files to checked entries of data sets, methods and studies."""
