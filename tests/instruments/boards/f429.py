"""Just enough of an STM32F429 to run a public image of ST's validation firmware."""

from collections import deque

from unicorn import UC_ARCH_ARM, UC_MODE_MCLASS, UC_MODE_THUMB, Uc
from unicorn import arm_const as arm

from firmware.image_files import elf_segments, join_segments

_RCC, _USART1, _CYCLES = 0x4002_3800, 0x4001_1000, 0xE000_1004
_BIT_BAND = 0x4200_0000
_SLICE = 10_000  # Instructions. Cycles are counted as one for each, to the nearest slice.


class F429Link:
    """A serial link to the chip. `delay_address` is that of HAL_Delay, which is skipped."""

    address = "the emulated STM32F429"

    def __init__(self, elf, delay_address):
        image = join_segments(elf_segments(elf))
        self._registers = {_RCC: 0x83, _RCC + 4: 0x2400_3010, 0xE004_2000: 0x419}
        self._incoming, self._sent = deque(), bytearray()
        self._polls = self._cycles = 0
        self._engine = engine = Uc(UC_ARCH_ARM, UC_MODE_THUMB | UC_MODE_MCLASS)
        engine.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M4)
        for base in (0x0800_0000, 0x1000_0000, 0x2000_0000, 0xD000_0000):
            engine.mem_map(base, 2**23)
        engine.mem_write(0x0800_0000, image)
        for base, size in ((0x4000_0000, 0x1000_0000), (0xA000_0000, 0x1000), (0xE000_0000, 2**20)):
            engine.mmio_map(base, size, self._read, base, self._write, base)
        engine.mem_write(delay_address & ~1, b"\x70\x47")  # bx lr
        engine.reg_write(arm.UC_ARM_REG_SP, int.from_bytes(image[:4], "little"))
        engine.reg_write(arm.UC_ARM_REG_PC, int.from_bytes(image[4:8], "little"))
        self.write(b"")

    def write(self, data):
        self._incoming += data
        self._polls = 0
        while self._polls < 20:
            self._engine.emu_start(self._engine.reg_read(arm.UC_ARM_REG_PC) | 1, 0, count=_SLICE)
            self._cycles += _SLICE

    def read(self, timeout_s):
        data, self._sent = bytes(self._sent), bytearray()
        return data

    def close(self):
        pass

    def _read(self, engine, offset, size, base):
        address = base + offset
        value = self._registers.get(address, 0)
        if address == _USART1:
            self._polls += 1
            if self._polls == 20:
                engine.emu_stop()
            return 0xC0 | bool(self._incoming) << 5
        if address == _USART1 + 4:
            self._polls = 0
            return self._incoming.popleft()
        if address == _RCC:  # Each ready flag follows its enable bit.
            return value & ~0x2A02_0002 | (value & 0x1501_0001) << 1
        if address == _RCC + 8:
            return value & ~0xC | (value & 3) << 2
        return {0x4000_7004: 0x3_4000, _CYCLES: self._cycles % 2**32}.get(address, value)

    def _write(self, engine, offset, size, value, base):
        address = base + offset
        if _BIT_BAND <= address < 2 * _BIT_BAND - 0x4000_0000:
            word, bit = divmod((address - _BIT_BAND) // 4, 32)
            address = 0x4000_0000 + 4 * word
            value = self._registers.get(address, 0) & ~(1 << bit) | (value & 1) << bit
        self._registers[address] = value
        if address == _USART1 + 4:
            self._polls = 0
            self._sent.append(value & 0xFF)
        elif address == _CYCLES:
            self._cycles = value
