"""`python -m p4qos._targets.embedded`"""

from __future__ import annotations

import asyncio
import sys

from p4qos._errors import Error
from p4qos._targets.embedded.options import parse_options


def main(arguments: list[str]) -> int:
    try:
        options = parse_options(arguments)
        from p4qos._targets.embedded.process import serve  # gRPC is slow to import

        asyncio.run(serve(options))
    except Error as error:
        print(f"error: {error}", file=sys.stderr)
        return error.exit_status
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
