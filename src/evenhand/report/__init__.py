"""The report, and its views: terminal, page, plots, model card and exports."""
