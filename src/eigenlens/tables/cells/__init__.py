"""What single cells say, and what each column makes of them."""
