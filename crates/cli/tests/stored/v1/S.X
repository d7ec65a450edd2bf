Test Move Allowed
Histogram (2 states)
995   :>0:rax=1;
1005  *>0:rax=2;
Ok

Witnesses
Positive: 1005, Negative: 995
Condition exists (0:rax=2) is validated
Hash=6b9e7aec0b456e4b5840da5ea73f80d9
Cpus=0
Machine=AMD EPYC, x86_64, 1s2c1t
Folded=2 threads on 1 CPU, where no weak outcome can appear
Observation Move Sometimes 1005 995
Time Move 0.01

Test Store Allowed
Histogram (1 states)
2000  *>x=1;
Ok

Witnesses
Positive: 2000, Negative: 0
Condition exists (x=1) is validated
Hash=3b021e40517dcff1f1cb8894d645b677
Cpus=0
Machine=AMD EPYC, x86_64, 1s2c1t
Observation Store Always 2000 0
Time Store 0.00

