"""How a database's URL is taken apart, and what its options mean in each driver's spelling."""
