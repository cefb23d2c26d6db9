"""Files in and out: images, labels, tables, ROIs, outline pictures and recipes."""
