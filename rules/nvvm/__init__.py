"""Rules for `!nvvm.annotations`, and the attributes that replace its entries."""
