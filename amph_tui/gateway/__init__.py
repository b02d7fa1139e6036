"""Running another framework's agent behind the seam, through a gateway that stands where its provider would."""
