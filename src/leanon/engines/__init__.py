"""What would the model predict if this feature came from that row?"""
