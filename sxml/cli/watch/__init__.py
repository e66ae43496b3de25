"""`sxml watch`: show one reply as it arrives.

command       the options, and the exit status
input         tells a provider's response from a model's own text
transcript    lays the reply out in sections
screen        writes them, with colour and at a chosen pace
"""
