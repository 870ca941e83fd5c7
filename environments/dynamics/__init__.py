"""What happens in time: people who come and go, and tastes that drift."""
