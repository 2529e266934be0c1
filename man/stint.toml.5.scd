stint.toml(5)

# NAME

stint.toml - a workflow for stint

# DESCRIPTION

A workflow is a TOML file of steps. Each step makes one task, or one for
each item of its loops. An unknown key is an error.

```
[steps.construct]
run = "./construct tiles/ > {{ task.result }}"

[steps.render]
run = "./render --threads {{ task.cpus }} {{ outputs.image }}"
outputs = { image = "mosaic.png" }
mem = "construct.width * construct.height * 4B * 1.2 + 512M"
```

An expression key takes a number, a boolean, or an expression in quotes. A
template is text in which each *{{ EXPRESSION }}* is replaced by its value.

# TABLES

; generated: tables

# STEP KEYS

Amounts are rounded up to whole MiB, minutes or units. Where a resource is left
out or empty, the site's default holds.

; generated: keys steps

The script is run by *bash -euo pipefail* in the project's folder. A value in
*{{ }}* reaches the program byte for byte. *#SBATCH* lines, a *#!* line for
another language and *{name}* in single braces are errors, since they would have
no effect.

# PARTS

The keys of a *[use.NAME]* table. The part's steps are *NAME.STEP*, and it sees
only its parameters. *here(PATH)* starts from the file that says it.

; generated: keys use

# SETTINGS

These tables, and *[defaults]*, may also stand in a configuration file.
*stint*(1) says which source wins. A time is a number of seconds, or has a
unit, as in *2m*.

; generated: settings

# WORKERS

The keys of a *[workers.NAME]* table. Each is optional.

; generated: keys workers

# EXPRESSIONS

Expressions look like Python's: numbers, strings, lists, *a.b*, *a[-1]*,
arithmetic, comparisons, *and*, *or*, *not*, *in*, *x if c else y* and *[f
for x in xs if c]*. *a ?? b* is b where a is missing.

Sizes take *B*, *K*, *M*, *G* or *T*, in powers of 1024. Durations take *s*,
*min*, *h* or *d*. A computed *mem* or *time* must have a unit.

*params.NAME*
	A parameter. Loop variables and *let*s go by their bare names.

*STEP*
	The fields of that step's result, its named outputs, its *let*s and its loop
	variables. Tasks are matched on the loop variables that the two steps share.
	If the other step has more variables, this is the list of all matching
	tasks.

*STEP[KEY = VALUE, ...]*
	A selector, which replaces that matching. *STEP[]* is all of the step's
	tasks. KEY is a loop variable of the step, or a field of one, as in
	*row.sample* or *row['Sample ID']*. It is missing if no task has a literal
	VALUE.

*inputs, outputs*
	This task's paths.

*task*
	Its *id*, *result* and *attempt*, and the granted *cpus*, *gpus*, *mem* and
	*time*.

*cluster*
	The *nodes*, *partitions*, *gpu\_types*, *time\_limits*, *max\_cpus*,
	*max\_mem* and *max\_time* that this user may use.

*learn(GUESS, FEATURE...)*
	The size or duration that this step's past tasks suggest for these features,
	with a margin. It is GUESS until there is evidence.

Other functions include *min*, *max*, *sum*, *mean*, *len*, *ceil*, *floor*,
*round*, *clamp*, *range*, *unique*, *sorted*, *join*, *str*, *int*, *isfinite*,
*basename*, *dirname*, *stem*, *here*, *glob*, *size*, *exists*, *read*,
*json\_file*, *list\_file* and *raw*.

# RERUNS

A finished task runs again if its script, the values in it or its environment
changed, if the content of a declared input or of a file that the script names
changed, if an output is missing, or if a task that it names in *run*,
*inputs*, *env* or *after* ran again. A change of resources reruns nothing.

stint deletes only outputs that it made and that are unchanged. It sets
anything else aside as _.stint-kept.N.NAME_. The last good output is in
_.stint-old.NAME_ until its task succeeds again.

# FILES

_PREFIX/share/stint/stint.schema.json_
	A JSON Schema of this format, for completion in editors.

# SEE ALSO

*stint*(1), *sbatch*(1), and the manual in _PREFIX/share/doc/stint_.
