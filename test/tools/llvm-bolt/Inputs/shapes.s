// Functions whose graphs are known by heart. The program's exit code is 0 if they all work.
.macro function name
  .globl \name
  .type \name, %function
\name:
  .cfi_startproc
.endm
.macro end name
  .cfi_endproc
  .size \name, . - \name
.endm

  .text
function _start
  mov w0, #10
  bl count
  cmp w0, #13
  b.ne 1f
  mov w0, #2
  bl choose
  cmp w0, #30
  b.ne 1f
  mov w0, #0
  bl maybe
  cmp w0, #7
  b.ne 1f
  bl second
  cmp w0, #8
1:cset w0, ne
  mov x8, #93
  svc #0
  brk #1
end _start

// Adds 1 for each number up to w0, and 4 for the number 3. Zero takes a way of its own.
function count
  sub sp, sp, #16       // 0
  .cfi_def_cfa_offset 16
  mov w1, #0            // 4
  cbz w0, 4f            // 8
1:cmp w0, #3            // c
  b.ne 2f               // 10
  add w1, w1, #3        // 14
2:add w1, w1, #1        // 18
  subs w0, w0, #1       // 1c
  b.ne 1b               // 20
  mov w0, w1            // 24
  .cfi_remember_state
  add sp, sp, #16       // 28
  .cfi_def_cfa_offset 0
  ret                   // 2c
  .cfi_restore_state
4:mov w0, #-1           // 30
  add sp, sp, #16       // 34
  .cfi_def_cfa_offset 0
  ret                   // 38
end count

function choose
  cmp w0, #2
  b.hi 3f
  adrp x9, .Ltable
  add x9, x9, :lo12:.Ltable
  adr x10, .La
  ldrb w11, [x9, w0, uxtw]
  add x10, x10, x11, lsl #2
  br x10
.La:
  mov w0, #10
  ret
.Lb:
  mov w0, #20
  ret
.Lc:
  mov w0, #30
3:ret
end choose

function maybe
  cbz w0, seven
  ret
  mov w0, #99
  ret
end maybe

function seven
  mov w0, #6
  .globl second
second:
  add w0, w0, #1
  ret
end seven

  .section .rodata
.Ltable:
  .byte 0, (.Lb - .La) / 4, (.Lc - .La) / 4
