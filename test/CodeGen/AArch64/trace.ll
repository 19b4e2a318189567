; The machine passes, as they are planned and as they run.

; RUN: llc -debug-pass=Structure %s -o /dev/null 2>&1 | FileCheck %s --check-prefix=STRUCTURE
; STRUCTURE:      Pass Arguments: {{.*}} -aarch64-isel {{.*}} -greedy {{.*}} -aarch64-asm-printer{{$}}
; STRUCTURE-NEXT: {{^}} ModulePass Manager
; STRUCTURE:      Machine Outliner
; STRUCTURE-NEXT: FunctionPass Manager

; RUN: llc -O0 -debug-pass=Executions %s -o /dev/null 2>&1 | FileCheck %s --check-prefix=FAST --implicit-check-not=Greedy
; FAST:      Executing Pass 'Fast Register Allocator' on Function 'f'...
; FAST-NEXT: Freeing Pass 'Fast Register Allocator' on Function 'f'...

; RUN: llc -print-after=aarch64-isel,greedy %s -o /dev/null 2>&1 | FileCheck %s --check-prefix=DUMP
; DUMP: # *** IR Dump After AArch64 Instruction Selection (aarch64-isel) ***:
; DUMP: add %{{[0-9]+}}, %{{[0-9]+}}, #1
; DUMP: # *** IR Dump After Greedy Register Allocator (greedy) ***:
; DUMP: add w0, w0, #1

; RUN: llc -time-passes %s -o /dev/null 2>&1 | FileCheck %s --check-prefix=TIMES
; TIMES: Greedy Register Allocator

; Frequencies are computed again for the last pass only if its remark is to say how hot it is.
; DEFINE: %{remarks} = llc -pass-remarks-analysis=asm-printer -debug-only=lazy-machine-block-freq %s -o /dev/null
; RUN: %{remarks} -pass-remarks-with-hotness 2>&1 | FileCheck %s --check-prefix=HOT
; HOT:      MachineBlockFrequencyInfo is available
; HOT-NEXT: Building MachineBlockFrequencyInfo on the fly
; HOT:      2 instructions in function (hotness: 12)
; RUN: %{remarks} 2>&1 | FileCheck %s --check-prefix=COLD --implicit-check-not=Frequency
; COLD: 2 instructions in function{{$}}

define i32 @f(i32 %x) !prof !0 {
  %r = add i32 %x, 1
  ret i32 %r
}

!0 = !{!"function_entry_count", i64 12}
