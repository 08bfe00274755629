"""Sent after the commit, through `calibration.events.announce`."""

from django.dispatch import Signal

decided = Signal()  # with `decision`
assigned = Signal()  # with `version`, and `user`, who now has it
