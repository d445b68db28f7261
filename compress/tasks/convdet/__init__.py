"""Detection with the ConvDet head."""
