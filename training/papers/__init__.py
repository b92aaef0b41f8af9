"""The methods of Sarkar 2021 and of Swamy et al. 2019, and the tables that compare them."""
