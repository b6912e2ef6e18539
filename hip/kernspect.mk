# Rules for GNU Make. docs/hip.md describes them.
KERNSPECT ?= kernspect
HIPCC ?= kernspect-hipcc
HIPFLAGS ?= --arch rv32 -O2

# Host and device code in one object. Link it with $(HIPCC), and include the .d files to follow headers.
# With -fgpu-rdc in HIPFLAGS, that link also links the device code of all objects and archives.
%.o: %.hip
	$(HIPCC) $(HIPFLAGS) $(CPPFLAGS) -MMD -MP -c $< -o $@

# The kernels alone.
%.elf: %.hip
	$(HIPCC) $(HIPFLAGS) $(CPPFLAGS) -MMD -MP -MF $@.d --device-only $< -o $@

# These take any Vortex ELF file that has debug information. KERNELS names the kernels of one with no marker.
%.vxbin: %.elf
	$(KERNSPECT) vxbin $< $(KERNELS:%='%') --metadata -o $@

%_stub.cpp: %.elf
	$(KERNSPECT) stub $< $(KERNELS:%='%') -o $@
