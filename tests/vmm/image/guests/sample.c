/* One of each kind of section that an ordinary image has. It is loaded, never run. */
const char constant[] = "read-only";
unsigned long variable = 0x1122334455667788;
char big_bss[2 << 20]; /* from 1 MiB, it reaches over the address where lld puts the headers */
_Alignas(64) __thread unsigned per_vcpu = 0xabcdef01;
__thread char per_vcpu_zeros[100];

void _start(unsigned long id) {
  big_bss[id] = constant[id];
  per_vcpu_zeros[id] = (char)(variable + per_vcpu++);
  __builtin_trap();
}
