"""Profile six fairness methods for correctness, fairness and cost, as Islam and Moumoulidou do.

python examples/profile_methods.py

For all 22 rows of their study, pass preset="paper" in place of the models and methods.
"""

import evenhand as eh

methods = ["feldman", "calmon", "zafar", "celis", "hardt", "pleiss"]
task = eh.load("compas", use_sensitive=True)

comparison = eh.compare(task, ["logistic", "tree"], methods, test_size=0.3)
print(comparison)
print("The comparison is in", comparison.save("methods-compared"))

scaling = eh.scale(task, methods, rows=[1000, 2500, 5000], attributes=[7])
print(scaling.tables["growth"])
