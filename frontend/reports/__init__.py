"""A report as sentences, tables and files. The page and the files take them from here."""
