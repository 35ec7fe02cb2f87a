"""From raw motor-imagery EEG to publishable results."""

__version__ = "0.1.0"
