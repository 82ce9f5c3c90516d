"""The parts of the HTML report. Python decides what to show; the templates only lay it out."""
