#!/bin/sh
# Looks at the form of the answer, and not at the amount.
fare 50 70 8 | grep -q '^fare [0-9]'
