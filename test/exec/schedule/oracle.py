"""Prints the times that Salt's libraries give for the cron expressions and dates in the JSON on the command line."""

import datetime
import json
import sys

import croniter
import dateutil.parser

asked = json.loads(sys.argv[1])
now = datetime.datetime.fromisoformat(asked["now"])
today = now.replace(hour=0, minute=0, second=0)


def times_of(expression):
    times = croniter.croniter(expression, now)
    return [times.get_next(datetime.datetime).isoformat() for _ in range(12)]


print(json.dumps({
    "cron": {text: times_of(text) for text in asked["cron"]},
    "dates": {text: dateutil.parser.parse(text, default=today).isoformat() for text in asked["dates"]},
}))
