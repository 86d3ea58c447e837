# Written by `chartproof accept`. Each entry lets one change through the gate, as it stood.
# Once the baseline has this file it accepts nothing, and may be deleted.
format: 2
accepted:
  - resource: Deployment/test-hello
    what: unproved
    path: spec.template.spec.nodeName
    message: it is printed otherwise, and no values are known that show it
    reason: no name has that sum
    before: "\"a\""
    after: ternary "b" "a" (eq (sha1sum (print (print (range (set (merge dict .Values.nodeSelector) "n" "") (append $earlier (print (printf "%s" $key) (ternary "1.5" (printf "%v" (index .Values.nodeSelector $key)) (eq $key "n")))))) .Release.Name "a") ...
    cause: 7ffe632c28e8d016
    baseline: 452e3dbe632f
