"""One function per chart: numbers in, Altair chart out."""
