"""Works out the times of a schedule that Brine does not read, with the libraries that Salt's own schedule uses."""

import datetime

AHEAD = datetime.timedelta(days=7)
TIMES_MAX = 500


def times(opts, now, questions):
    return [answer(datetime.datetime.fromisoformat(now), **question) for question in questions]


def answer(now, cron=None, date=None, format=None):
    try:
        until, pairs = of_date(now, date, format) if cron is None else of_cron(now, cron)
        if any(time.tzinfo for _, time in pairs):
            raise ValueError("a schedule's times are local, and name no zone")
    except (ImportError, KeyError, OverflowError, ValueError) as error:
        return {"error": str(error)}
    return {"until": until.isoformat(), "times": [[since.isoformat(), time.isoformat()] for since, time in pairs]}


def of_cron(now, expression):
    """Each time is the next one from the time before it."""
    import croniter

    source = croniter.croniter(expression, now)
    found = [now]
    while found[-1] < now + AHEAD and len(found) <= TIMES_MAX:
        try:
            found.append(source.get_next(datetime.datetime))
        except croniter.CroniterBadDateError:
            return now + AHEAD, list(zip(found, found[1:]))
    return min(found[-1], now + AHEAD), list(zip(found, found[1:]))


def of_date(now, text, format):
    """What a text leaves out is taken from the day on which it is read."""
    if format is not None:
        return now + AHEAD, [(now - AHEAD, datetime.datetime.strptime(text, format))]
    import dateutil.parser

    today = datetime.datetime.combine(now.date(), datetime.time())
    days = [today + datetime.timedelta(days=ahead) for ahead in range(-1, AHEAD.days + 2)]
    return now + AHEAD, [(day, dateutil.parser.parse(text, default=day)) for day in days]
