"""Whether this process is one command of ours, and may load only what that uses.

A program that imports us may go on to use any part of AllenNLP, so it is never lean.
"""

is_on = False
