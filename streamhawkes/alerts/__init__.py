"""What is news: rising scores, and the alerts that are made from them."""
