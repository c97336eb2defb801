"""`jitter HOST PORT TARGET_PORT MS` relays TCP to a loopback port, each way up to MS late and in order."""

import asyncio
import random
import sys
from contextlib import suppress


async def relay(host: str, port: int, target_port: int, most_s: float) -> None:
    loop, rng = asyncio.get_running_loop(), random.Random(0)

    async def carry(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        due = 0.0
        with suppress(OSError):
            while chunk := await reader.read(1 << 20):
                due = max(due + 1e-6, loop.time() + rng.uniform(0, most_s))
                loop.call_at(due, lambda chunk=chunk: writer.is_closing() or writer.write(chunk))
        loop.call_at(due + 1e-6, writer.close)

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            back, onward = await asyncio.open_connection("127.0.0.1", target_port)
        except OSError:
            writer.close()
            return
        await asyncio.gather(carry(reader, onward), carry(back, writer))

    server = await asyncio.start_server(serve, host, port)
    print("ready", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(relay(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), float(sys.argv[4]) / 1000))
