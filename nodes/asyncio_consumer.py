"""Print the subject's share of each view, from an asyncio program: python asyncio_consumer.py ADDR [KEYS]"""

import asyncio
import sys
from pathlib import Path

from mvos_stream import AsyncMaskSubscriber


async def main(address: str, keys: str | None = None) -> None:
    async with AsyncMaskSubscriber(address, keys=Path(keys) if keys else None) as results:
        print("cameras:", *(await results.rig()).names, flush=True)
        async for result in results:
            shares = (f"{name}={(mask > 127).mean():.1%}" for name, mask in result.masks.items())
            print(result.index, *shares, flush=True)
        print("dropped by the node:", (await results.status())["dropped"])


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
