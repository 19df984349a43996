"""A stand-in for Joulescope's driver that streams a JS110's 2 MS/s on the wall clock."""

import threading
import time

import numpy as np

RATE_HZ = 2_000_000
MESSAGE_SAMPLES = 40_000
BUFFER_S = 1.0  # As a real meter does, it loses what is not fetched in time.


class Driver:
    def __init__(self):
        self._listeners = {}
        self._ended = threading.Event()
        marker = np.arange(50 * MESSAGE_SAMPLES) // 20_000 % 5 == 1
        noise_a = np.random.default_rng(0).normal(0, 3e-4, len(marker))
        current_a = (2e-3 + 6e-3 * marker + noise_a).astype("f4").reshape(50, -1)
        self._signals = {
            "i": current_a,
            "v": 3.3 - current_a,
            "0": np.packbits(marker, bitorder="little").reshape(50, -1),
            "1": np.packbits(np.roll(marker, 30_000), bitorder="little").reshape(50, -1),
        }

    def device_paths(self):
        return ["u/js110/000001"]

    def open(self, path):
        threading.Thread(target=self._stream, daemon=True).start()

    def publish(self, topic, value):
        pass

    def subscribe(self, topic, flags, on_message):
        self._listeners[topic] = on_message

    def unsubscribe(self, topic, on_message):
        del self._listeners[topic]

    def close(self, path):
        self._ended.set()

    def finalize(self):
        pass

    def _stream(self):
        began_s, number = time.monotonic(), 0
        while True:
            number += 1
            early_s = began_s + number * MESSAGE_SAMPLES / RATE_HZ - time.monotonic()
            if self._ended.wait(max(early_s, 0)):
                return
            for topic, on_message in list(self._listeners.items()) if early_s > -BUFFER_S else ():
                messages = self._signals[topic.split("/")[-2]]
                on_message(
                    topic,
                    {
                        "sample_id": number * MESSAGE_SAMPLES,
                        "sample_rate": RATE_HZ,
                        "decimate_factor": 1,
                        "data": messages[number % len(messages)],
                    },
                )
