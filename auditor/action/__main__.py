import os
import sys

from auditor.action import steps

{"audit": steps.audit, "publish": steps.publish}[sys.argv[1]](os.environ)
