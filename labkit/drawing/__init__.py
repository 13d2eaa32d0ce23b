"""An analysis as marks and tables, which Altair and the lab's page both draw."""
