"""The words that several records share."""

from typing import Literal

Verdict = Literal["satisfied", "violated", "inconclusive"]
Error = Literal["false_positive", "false_negative"]
