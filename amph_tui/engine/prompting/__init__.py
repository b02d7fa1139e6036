"""What a prompt is made from, and what a reply is read into, whatever the reply style."""
