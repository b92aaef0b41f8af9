"""What posts are about, and what tells groups of them apart: Sarkar 2021, chapter 3."""
